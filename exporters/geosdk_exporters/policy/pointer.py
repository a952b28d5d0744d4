"""The MiniLM policy, which points at symbols, as a learner."""

from collections.abc import Sequence

from torch.nn import functional

from geosdk_exporters.minilm import WIDTH
from geosdk_exporters.policy.batches import collate
from geosdk_exporters.policy.examples import Example
from geosdk_exporters.policy.learner import Learner, Turns
from geosdk_exporters.policy.network import PolicyNetwork, chosen
from geosdk_exporters.policy.sampling import sample


class PointerLearner(PolicyNetwork, Learner):
    width = WIDTH

    def turns(self, examples: Sequence[Example]) -> Turns:
        batch = collate(examples, self.tokenizer).to(self.device)
        scores, states, tags = self(batch)
        entropies, is_likeliest = -(scores.exp() * scores).sum(-1), scores.argmax(-1) == batch.targets
        known = batch.tags >= 0
        tagging = functional.binary_cross_entropy_with_logits(tags[known], batch.tags[known].float(), reduction="sum")
        return Turns(
            chosen(scores, batch), entropies, states, batch.targets >= 0, is_likeliest, tagging / len(examples)
        )

    def draw(
        self, questions: Sequence[Example], *, copies: int = 1, temperature: float = 1.0, declines: bool = True
    ) -> list[list[Example]]:
        return sample(self, questions, copies=copies, temperature=temperature, declines=declines)
