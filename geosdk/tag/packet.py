"""Adding properties to an XMP file and taking them out, so that every other byte of it stays as it was.

XML libraries write a whole document anew. Here the parser only says where things are.
"""

import codecs
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Self
from xml.parsers import expat
from xml.sax.saxutils import escape, quoteattr

from geosdk.photos.xmp import GEOSDK_NAMESPACE

RDF = "http://www.w3.org/1999/02/22-rdf-syntax-ns#"
PREFIXES = {
    "http://ns.adobe.com/exif/1.0/": "exif",
    "http://ns.adobe.com/photoshop/1.0/": "photoshop",
    "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/": "Iptc4xmpCore",
    GEOSDK_NAMESPACE: "geosdk",
}
EMPTY = f"""<?xml version="1.0" encoding="UTF-8"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="geosdk">
 <rdf:RDF xmlns:rdf="{RDF}">
 </rdf:RDF>
</x:xmpmeta>
""".encode()
_SPACE = b" \t\r\n"
_ATTRIBUTE = re.compile(rb"""\s+([^\s=<>/]+)\s*=\s*(?:"[^"]*"|'[^']*')""")
_START_TAG = re.compile(rb"<([^\s<>/]+)(?:%s)*\s*(?P<empty>/?)>" % _ATTRIBUTE.pattern)
_DECLARED = re.compile(rb"""\s*<\?xml[^>]*encoding=["']([\w.-]+)""")
_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_WIDE_STARTS = {b"\xff\xfe": "utf-16-le", b"<\0": "utf-16-le", b"\xfe\xff": "utf-16-be", b"\0<": "utf-16-be"}

Span = tuple[int, int]


class BrokenPacketError(ValueError):
    """It says what is wrong with the file."""


@dataclass
class _Description:
    """``spans`` say where each property is. ``has_more`` if it holds anything else, such as a comment."""

    start: int
    about: str
    end: int = 0
    spans: list[tuple[str, Span]] = field(default_factory=list)
    has_more: bool = False


class Packet:
    """``properties`` are by ``{namespace}name``. A list or a structure is the text within it."""

    def __init__(self, content: bytes) -> None:
        self.content, self.properties = content, dict[str, str]()
        declared = _DECLARED.match(content)
        self._encoding = _WIDE_STARTS.get(content[:2]) or (declared[1].decode() if declared else "utf-8")
        try:
            self._text = content.decode(self._encoding).encode()
            if self._encoded(self._text) != content:
                raise BrokenPacketError(f"its encoding, {self._encoding}, cannot be kept")
        except (UnicodeError, LookupError):
            raise BrokenPacketError(f"it is not text in {self._encoding}") from None
        self._descriptions: list[_Description] = []
        self._graph_end: int | None = None
        self._rdf_prefix = b""
        self._parse()

    def without(self, names: Collection[str]) -> Self:
        """A description that is left with nothing goes too."""
        cuts: list[Span] = []
        for description in self._descriptions:
            spans = [span for name, span in description.spans if name in names]
            is_emptied = spans and len(spans) == len(description.spans) and not description.has_more
            cuts += [(description.start, description.end)] if is_emptied else spans
        text = self._text
        for start, end in sorted(cuts, reverse=True):
            text = text[:start].rstrip(_SPACE) + text[end:]
        return self._checked(text, {name: value for name, value in self.properties.items() if name not in names})

    def adding(self, properties: Mapping[str, str]) -> Self:
        """They go into a description of their own, at the end. None of them may be there already."""
        if not properties:
            return self
        values = {name: plain(value) for name, value in properties.items()}
        split = [name[1:].split("}") for name in values]
        about = quoteattr(next((description.about for description in self._descriptions), ""))
        lines = [
            f"  <rdf:Description rdf:about={about}",
            *([] if self._rdf_prefix == b"rdf" else [f'    xmlns:rdf="{RDF}"']),
            *(f'    xmlns:{PREFIXES[namespace]}="{namespace}"' for namespace in dict(split)),
        ]
        lines[-1] += ">"
        for (namespace, name), value in zip(split, values.values(), strict=True):
            lines.append(f"   <{PREFIXES[namespace]}:{name}>{escape(value)}</{PREFIXES[namespace]}:{name}>")
        line_end = "\r\n" if b"\r\n" in self._text else "\n"
        block = line_end.join(["", *lines, "  </rdf:Description>"]).encode()
        at = len(self._text[: self._graph_end].rstrip(_SPACE))
        return self._checked(self._text[:at] + block + self._text[at:], self.properties | values)

    def _checked(self, text: bytes, expected: Mapping[str, str]) -> Self:
        if text == self._text:
            return self
        changed = type(self)(self._encoded(text))
        if changed.properties != expected:
            raise BrokenPacketError("it is laid out in a way that cannot be changed safely")
        return changed

    def _encoded(self, text: bytes) -> bytes:
        return text.decode().encode(self._encoding, "xmlcharrefreplace")

    def _parse(self) -> None:
        text, parser = self._text, expat.ParserCreate("utf-8", "}")
        skipped = len(text) - len(text.removeprefix(codecs.BOM_UTF8).lstrip(_SPACE))
        # The names of the open elements, each with where it starts.
        opened: list[tuple[str, int]] = []
        graph_depth: int | None = None

        def level() -> int:
            """1 in ``rdf:RDF``, 2 in a description, and more in a property."""
            return 0 if graph_depth is None else len(opened) - graph_depth

        def start(name: str, attributes: list[str]) -> None:
            nonlocal graph_depth
            at = skipped + parser.CurrentByteIndex
            if name == f"{RDF}}}RDF" and graph_depth is None:
                graph_depth = len(opened)
            opened.append((f"{{{name}", at))
            if level() == 2:
                self._begin_description(at, dict(zip(attributes[::2], attributes[1::2], strict=True)))
            elif level() >= 3:
                held = self.properties.get(name := opened[(graph_depth or 0) + 2][0], "")
                self.properties[name] = held + " ".join(attributes[1::2])

        def end(_: str) -> None:
            nonlocal graph_depth
            (name, began), at = opened[-1], skipped + parser.CurrentByteIndex
            if 1 <= level() <= 3 and (tag := _START_TAG.match(text, began)):
                stop = tag.end() if tag["empty"] else text.index(b">", at) + 1
                if level() == 3:
                    self._descriptions[-1].spans.append((name, (began, stop)))
                elif level() == 2:
                    self._descriptions[-1].end = stop
                else:
                    graph_depth = None
                    if not tag["empty"]:
                        self._graph_end, self._rdf_prefix = at, tag[1].rpartition(b":")[0]
            opened.pop()

        def characters(data: str) -> None:
            if level() >= 3:
                self.properties[opened[(graph_depth or 0) + 2][0]] += data
            elif data.strip():
                other()

        def other(*_: str) -> None:
            if level() >= 2:
                self._descriptions[-1].has_more = True

        def refuse(*_: object) -> None:
            raise BrokenPacketError("it has a DOCTYPE, which XMP does not allow")

        parser.ordered_attributes = True
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = start, end, characters
        parser.CommentHandler = parser.ProcessingInstructionHandler = other
        parser.StartDoctypeDeclHandler = refuse
        try:
            parser.Parse(text[skipped:].rstrip(b"\0" + _SPACE), True)
        except expat.ExpatError as error:
            raise BrokenPacketError(f"it is not XML: {error}" if text.strip() else "it is empty") from None
        if self._graph_end is None:
            raise BrokenPacketError("it holds no XMP")
        self.properties = {name: value.strip() for name, value in self.properties.items()}

    def _begin_description(self, at: int, attributes: dict[str, str]) -> None:
        """The parser gives the attributes in order, less those that declare a namespace."""
        if not (tag := _START_TAG.match(self._text, at)):
            raise BrokenPacketError("it is laid out in a way that cannot be changed safely")
        found = _ATTRIBUTE.finditer(self._text, at, tag.end())
        spans = [match.span() for match in found if match[1].partition(b":")[0] != b"xmlns"]
        description = _Description(at, attributes.get(f"{RDF}}}about", attributes.get("about", "")))
        for (name, value), span in zip(attributes.items(), spans, strict=True):
            if name not in (f"{RDF}}}about", "about"):
                self.properties[f"{{{name}"] = self.properties.get(f"{{{name}", "") + value
                description.spans.append((f"{{{name}", span))
        self._descriptions.append(description)


def plain(text: str) -> str:
    """As it reads back from XML."""
    return _NOT_IN_XML.sub(" ", text).strip()
