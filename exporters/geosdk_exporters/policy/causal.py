"""A causal language model with a LoRA adapter, as a learner. As on the device, it chooses among well-typed tokens."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from geosdk.reason.language.spelling import Spelling, Tokens, following
from geosdk.reason.program.syntax import STOP, Call, Symbol, expected
from geosdk.reason.program.values import Sort
from geosdk_exporters.export.hub import ModelSource
from geosdk_exporters.lora import with_adapter
from geosdk_exporters.policy.batches import padded
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.learner import Learner, Turns
from geosdk_exporters.policy.network import NEVER
from geosdk_exporters.prompts import Prompts

# It yields the tokens that may come next, is sent the one that was drawn, and returns the program if it is whole.
Writer = Generator[list[int], int, tuple[Call, ...] | None]


class CausalLearner(Learner):
    def __init__(self, source: ModelSource) -> None:
        super().__init__()
        self.model = with_adapter(source)
        self.spelling = Spelling(Prompts(source).content)
        self.width = self.model.get_output_embeddings().weight.shape[1]
        self.share = 1 / 2 if self.device.type == "cuda" else 1 / 8

    def turns(self, examples: Sequence[Example]) -> Turns:
        texts, choices = [], []
        for row, example in enumerate(examples):
            text = list(self.spelling.opening(example.text))
            for turn, token, allowed in self._spelt(example):
                choices.append((row, turn, len(text) - 1, allowed.index(token), allowed))
                text.append(token)
            texts.append(text[:-1])
        *columns, options = zip(*choices, strict=True)
        rows, turns, positions, targets = (torch.tensor(column, device=self.device) for column in columns)
        hidden = self._body(input_ids=padded(texts).to(self.device), use_cache=False).last_hidden_state[rows, positions]
        scores = self._scores(hidden, options)

        def by_turn(values: Tensor) -> Tensor:
            empty = values.new_zeros(len(examples), int(turns.max()) + 1, *values.shape[1:])
            return empty.index_put((rows, turns), values, accumulate=True)

        is_first = torch.cat([turns.new_ones(1), (turns.diff() != 0) | (rows.diff() != 0)]).bool()
        return Turns(
            log_probabilities=by_turn(scores.gather(1, targets[:, None])[:, 0]),
            entropies=by_turn(-(scores.exp() * scores).sum(-1)),
            states=by_turn(hidden.float() * is_first[:, None]),
            present=by_turn(torch.ones_like(turns)) > 0,
            is_likeliest=by_turn((scores.argmax(-1) != targets).long()) == 0,
        )

    @torch.no_grad()
    def draw(
        self, questions: Sequence[Example], *, copies: int = 1, temperature: float = 1.0, declines: bool = True
    ) -> list[list[Example]]:
        openings = [self.spelling.opening(question.text)[::-1] for question in questions]
        tokens = padded(openings, -1).flip(1).to(self.device)  # padded on the left, so that all go on from one column
        mask = (tokens >= 0).long()
        read = self._body(
            input_ids=tokens.clamp(min=0), attention_mask=mask, position_ids=(mask.cumsum(1) - 1).clamp(min=0)
        )
        kept = torch.arange(len(questions), device=self.device).repeat_interleave(copies)
        writers = [self._writer(questions[row], declines) for row in kept.tolist()]
        live, options = list(range(len(writers))), [next(writer) for writer in writers]
        likelihoods, programs = [0.0] * len(writers), {}
        while True:
            scores = self._scores(read.last_hidden_state[kept, -1], options)
            read.past_key_values.batch_select_indices(kept)
            mask, going = mask[kept], []
            for at, choice in enumerate(torch.multinomial((scores / temperature).softmax(-1), 1)[:, 0].tolist()):
                likelihoods[live[at]] += float(scores[at, choice])
                try:
                    going.append((at, options[at][choice], writers[live[at]].send(options[at][choice])))
                except StopIteration as ended:
                    programs[live[at]] = ended.value
            if not going:
                break
            places, drawn, options = map(list, zip(*going, strict=True))
            live, fed = [live[at] for at in places], mask.new_zeros(len(mask), 1)
            fed[places, 0], kept = mask.new_tensor(drawn), mask.new_tensor(places)
            positions, mask = mask.sum(1, keepdim=True), torch.nn.functional.pad(mask, (0, 1), value=1)
            read = self._body(
                input_ids=fed, attention_mask=mask, position_ids=positions, past_key_values=read.past_key_values
            )
        found: list[list[Example]] = [[] for _ in questions]
        for row in sorted(filter(programs.get, programs), key=likelihoods.__getitem__, reverse=True):
            found[row // copies].append(replace(questions[row // copies], program=programs[row]))
        return found

    @property
    def _body(self) -> Any:
        return self.model.get_base_model().base_model

    def _scores(self, hidden: Tensor, options: Sequence[Sequence[int]]) -> Tensor:
        """Log-probabilities over each row's options. The whole vocabulary would cost a third as much as the body."""
        tokens = padded(options, -1).to(self.device)
        used, columns = torch.unique(tokens.clamp(min=0), return_inverse=True)
        head = self.model.get_output_embeddings()
        logits = torch.nn.functional.linear(hidden, head.weight[used], None if head.bias is None else head.bias[used])
        return logits.float().gather(1, columns).masked_fill(tokens < 0, NEVER).log_softmax(-1)

    def _spelt(self, example: Example) -> Iterator[tuple[int, int, list[int]]]:
        """Each token of the program: its symbol's number, itself, and the tokens that could have stood there."""
        turn = 0
        for count, call in enumerate((*example.program, STOP)):
            for position, symbol in enumerate(call.symbols):
                options = self.spelling.options(example.mention_sorts, example.program[:count], call.symbols[:position])
                tokens = self.spelling.of(symbol)
                for index, token in enumerate(tokens):
                    yield turn, token, following(options, tokens[:index])
                turn += 1

    def _writer(self, question: Example, declines: bool) -> Writer:
        program: tuple[Call, ...] = ()
        begun: tuple[Symbol, ...] = ()
        while begun != STOP.symbols:
            if begun and expected(program, begun) is None:
                program, begun = (*program, Call(begun)), ()
            options = self.spelling.options(question.mention_sorts, program, begun)
            options = {tokens: it for tokens, it in options.items() if declines or it.sort != Sort.DECLINE}
            if not options:
                return None
            written: Tokens = ()
            while written not in options:
                written += ((yield following(options, written)),)
            begun += (options[written],)
        return program
