"""The policy: MiniLM with a low-rank adapter reads the question, and a recurrent decoder points at symbols."""

from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from geosdk.reason.program.syntax import MAX_MENTIONS, MAX_STEPS, fixed_symbols, labelled_symbols
from geosdk_exporters.minilm import WIDTH, AdaptedMiniLM
from geosdk_exporters.policy.batches import Batch, load_tokenizer, padded

STATE = 192
HEADS = 4
BLOCKS = 2
DROPOUT = 0.1
# Brings a label's unit vector to the length of a token's state.
LABEL_SCALE = 6.0
NEVER = -1e9


class Block(nn.Module):
    """Remember the symbols so far, then read the question."""

    def __init__(self) -> None:
        super().__init__()
        self.recall = nn.GRU(STATE, STATE, batch_first=True)
        self.query = nn.Linear(STATE, STATE)
        self.keys_and_values = nn.Linear(WIDTH, 2 * STATE)
        self.out = nn.Sequential(nn.Linear(2 * STATE, STATE), nn.GELU(), nn.Linear(STATE, STATE), nn.Dropout(DROPOUT))
        self.norm = nn.LayerNorm(STATE)

    def forward(
        self, x: Tensor, state: Tensor, keys_and_values: Tensor, blocked: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        recalled, state = self.recall(x, state)
        x = x + recalled
        query, keys, values = (
            part.reshape(part.shape[0], -1, HEADS, STATE // HEADS).transpose(1, 2)
            for part in (self.query(x), *keys_and_values.chunk(2, dim=2))
        )
        scores = query @ keys.transpose(2, 3) * (STATE // HEADS) ** -0.5
        weights = (scores if blocked is None else scores.masked_fill(blocked[:, None, None], NEVER)).softmax(-1)
        read = (weights @ values).transpose(1, 2).reshape(x.shape)
        return self.norm(x + read + self.out(torch.cat([x, read], dim=-1))), state


class StepDecoder(nn.Module):
    """After each symbol it gives a query to score the next, and a vector for the step that may just have ended."""

    def __init__(self) -> None:
        super().__init__()
        self.enter = nn.Sequential(nn.LayerNorm(WIDTH), nn.Linear(WIDTH, STATE))
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.query = nn.Linear(STATE, WIDTH)
        self.result = nn.Linear(STATE, WIDTH)

    def forward(
        self, symbols: Tensor, state: Tensor, memory: Tensor, blocked: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        return self.decode(symbols, state, self.project(memory), blocked)

    def project(self, memory: Tensor) -> list[Tensor]:
        """Each block's keys and values, which stay the same all through a program."""
        return [block.keys_and_values(memory) for block in self.blocks]  # type: ignore[operator]

    def decode(
        self, symbols: Tensor, state: Tensor, projected: list[Tensor], blocked: Tensor | None
    ) -> tuple[Tensor, Tensor, Tensor]:
        x, states = self.enter(symbols), []
        for block, part, keys_and_values in zip(self.blocks, state.split(STATE, dim=2), projected, strict=True):  # type: ignore[no-untyped-call]
            x, part = block(x, part.contiguous(), keys_and_values, blocked)
            states.append(part)
        return torch.cat(states, dim=2), self.query(x) * 0.25, self.result(x)


class PolicyNetwork(nn.Module):
    labels: Tensor

    def __init__(self, backbone: Path) -> None:
        super().__init__()
        self.tokenizer = load_tokenizer(str(backbone / "tokenizer.json"))
        self.encoder = AdaptedMiniLM(backbone)
        self.decoder = StepDecoder()
        self.fixed = nn.Parameter(torch.randn(len(fixed_symbols()), WIDTH) * 0.3)
        # What the decoder is fed when it has pointed at the last result, the one before, and so on.
        self.earlier = nn.Parameter(torch.randn(MAX_STEPS, WIDTH) * 0.3)
        self.from_label = nn.Parameter(torch.eye(WIDTH))
        self.tagger = nn.Linear(WIDTH, 1)
        labels = self.tokenizer.encode_batch(list(labelled_symbols().values()))
        with torch.no_grad():  # the adapter is still zero, so these are the untuned backbone's embeddings
            meanings = functional.normalize(self.encoder(padded([label.ids for label in labels]))[1])
        self.register_buffer("labels", meanings, persistent=False)

    def read(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The tokens' states, their mean, and the vectors of the language's words and of the mentions."""
        memory, mean = self.encoder(batch.tokens)
        words = torch.cat([self.fixed, self.labels @ self.from_label * LABEL_SCALE])
        return memory, mean, words, memory.gather(1, batch.marks[..., None].expand(-1, -1, WIDTH))

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor, Tensor]:
        """Each turn's log-probabilities given the targets before it, the decoder's queries, and the tagger's logits."""
        memory, mean, words, mentions = self.read(batch)
        rows = torch.arange(len(memory), device=memory.device)[:, None]
        mention = batch.targets - len(words)
        back = batch.made - 1 - (mention - MAX_MENTIONS)
        is_result = mention >= MAX_MENTIONS
        tabled = torch.where(is_result, len(words) + back, batch.targets.clamp(0, len(words) - 1))
        fed = torch.where(
            ((mention >= 0) & ~is_result)[..., None],
            mentions[rows, mention.clamp(0, MAX_MENTIONS - 1)],
            functional.embedding(tabled, torch.cat([words, self.earlier])),
        )
        start = memory.new_zeros(1, len(memory), BLOCKS * STATE)
        _, queries, ended = self.decoder(torch.cat([mean[:, None], fed[:, :-1]], 1), start, memory, batch.tokens == 0)
        counts = torch.arange(1, MAX_STEPS + 1, device=memory.device)
        is_made = batch.made[..., None] >= counts
        pointed = torch.cat([mentions, ended[rows, is_made.int().argmax(dim=1)]], dim=1)
        scores = torch.cat([queries @ words.T, queries @ pointed.transpose(1, 2)], dim=-1)
        allowed = (batch.sorts[:, None] & batch.accepted[..., None]) != 0
        allowed[..., -MAX_STEPS:] &= is_made
        return scores.masked_fill(~allowed, NEVER).log_softmax(-1), queries, self.tagger(memory)[..., 0]


def chosen(log_probabilities: Tensor, batch: Batch) -> Tensor:
    """The log-probability of each target; 0 for padding."""
    picked = log_probabilities.gather(-1, batch.targets.clamp(min=0)[..., None])[..., 0]
    return picked * (batch.targets >= 0)
