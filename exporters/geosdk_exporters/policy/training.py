"""``geosdk train policy``: its stages in order. Each leaves a checkpoint, so a stopped run resumes."""

import json
import shutil
import sys
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import torch
from tqdm import tqdm

from geosdk.evaluate.questions import Question
from geosdk.knowledge.base import KnowledgeBase
from geosdk.reason.answer.confidence import CONFIDENCE_FILE
from geosdk.reason.asker import Asker
from geosdk.setup.bundle import Bundle
from geosdk.setup.downloads import MINILM
from geosdk.setup.parts import reader_recipe, trained_recipes
from geosdk.storage.change import change
from geosdk.storage.reader import OpenBundle
from geosdk_exporters.minilm import training_device
from geosdk_exporters.policy.confidence import fit_confidence, try_question
from geosdk_exporters.policy.export import export_policy, load_policy
from geosdk_exporters.policy.growth import Found, find_chains
from geosdk_exporters.policy.labelled import read_labelled, split_questions
from geosdk_exporters.policy.pointer import PointerLearner
from geosdk_exporters.policy.ppo import VERDICT_REWARDS, reinforce, step_scores_of
from geosdk_exporters.policy.templates import read_templates
from geosdk_exporters.policy.verifier import VerifierNetwork, tune_verifier
from geosdk_exporters.policy.warmup import warm_up
from geosdk_runtime.onnx.session import Compute

# The grown set is a small addition, so it is learned gently.
GROWTH_LEARNING_RATE = 5e-4


@dataclass(frozen=True)
class Updates:
    """Each stage takes up to an hour on one core."""

    warm_up: int = 3000
    growth: int = 2400
    verifier: int = 1200
    ppo: int = 60

    def scaled(self, share: float) -> "Updates":
        return Updates(*(max(1, round(count * share)) for count in vars(self).values()))


def backbone_folder() -> Path:
    MINILM.fetch("tokenizer.json")
    return MINILM.fetch("model.safetensors").parent


def train(
    out: Path,
    *,
    questions: Sequence[Path] = (),
    bundle: Path | None = None,
    start: Path | None = None,
    updates: Updates | None = None,
    seed: int = 0,
    threads: int | None = None,
) -> dict[str, Any]:
    """Write ``out/policy`` and ``out/verifier``, and return the policy's card.

    Growth and PPO need ``questions`` with gold answers, and the knowledge of ``bundle`` to run chains on.
    ``start`` is an earlier ``out``, or the shipped weights, to go on from instead of starting afresh.
    ``out/stages`` keeps the checkpoints, and each stage's policy in the form that can be installed.
    """
    run = _Run(out, questions, bundle, start, updates or Updates(), seed, threads)
    run.warm_up()
    if questions:
        run.grow()
    run.tune_verifier()
    if questions:
        run.reinforce()
    return run.ship()


class _Run:
    def __init__(
        self,
        out: Path,
        files: Sequence[Path],
        bundle: Path | None,
        start: Path | None,
        updates: Updates,
        seed: int,
        threads: int | None,
    ) -> None:
        if threads:
            torch.set_num_threads(threads)
        torch.manual_seed(seed)
        self.out, self.updates, self.seed, self.compute = out, updates, seed, Compute("cpu", threads)
        self.templates = list(read_templates())
        self.learned, self.validation = split_questions(files)
        self.bundle = Bundle(bundle).open() if files else None
        self.knowledge = self.bundle and KnowledgeBase(self.bundle.part("knowledge"))
        self.policy = PointerLearner(backbone_folder()).to(training_device())
        self.start = start
        if start:
            load_policy(self.policy, start / "policy")
        self.found = Found()
        self.stages: list[str] = []
        self.card: dict[str, Any] = {
            "backbone": MINILM.source,
            "seed": seed,
            "continued": start is not None,
            "templates": len(self.templates),
            "labelled": [path.name for path in files],
        }
        # Checkpoints of another run are not resumed.
        inputs = zlib.crc32(repr((self.templates, self.learned, updates, seed, start)).encode())
        self.checkpoints = out / "stages" / f"checkpoints-{inputs:08x}"
        self.checkpoints.mkdir(parents=True, exist_ok=True)

    def warm_up(self) -> None:
        checkpoint = self.checkpoints / "warm-up.safetensors"
        self._finish(
            "warm-up", warm_up(self.policy, self.templates, checkpoint, updates=self.updates.warm_up, seed=self.seed)
        )

    def grow(self) -> None:
        if not (path := self.checkpoints / "found.json").exists():
            with self._asker("warm-up") as asker:
                find_chains(self.policy, read_labelled(asker, self.learned), self.seed).save(path)
        self.found = Found.load(path)
        self.card["chains"] = {
            "questions": len(self.learned),
            "right": len(self.found.right),
            "wrong": len(self.found.wrong),
        }
        curve = warm_up(
            self.policy, self.templates, self.checkpoints / "growth.safetensors", updates=self.updates.growth,
            seed=self.seed + self.updates.warm_up, found=self.found.right, learning_rate=GROWTH_LEARNING_RATE,
        )  # fmt: skip
        self._finish("growth", curve)

    def tune_verifier(self) -> None:
        verifier = VerifierNetwork(backbone_folder()).to(training_device())
        if self.start and (self.start / "verifier").is_dir():
            verifier.load(self.start / "verifier")
        else:  # the policy's adapter already reads masked questions
            verifier.encoder.load_state_dict(self.policy.encoder.state_dict())
        self.card["verifier"] = tune_verifier(
            verifier, self.policy, self.templates, self.found, self.checkpoints / "verifier.safetensors",
            updates=self.updates.verifier, seed=self.seed,
        )  # fmt: skip
        for folder in (self.out, *(self.out / "stages" / stage for stage in self.stages)):
            verifier.export(folder / "verifier")

    def reinforce(self) -> None:
        with self._asker(self.stages[-1]) as asker:
            curve = reinforce(
                self.policy, read_labelled(asker, self.learned), self.templates, step_scores_of(asker),
                self.checkpoints / "ppo.safetensors", updates=self.updates.ppo, seed=self.seed,
            )  # fmt: skip
        self._finish("ppo", curve)
        shutil.copytree(self.out / "verifier", self.out / "stages" / "ppo" / "verifier", dirs_exist_ok=True)

    def ship(self) -> dict[str, Any]:
        """Keep the stage that earns the highest mean reward on the held-out questions."""
        best = self.stages[-1]
        if self.knowledge:
            self.card["validation"] = {stage: self._measure(stage, self.validation) for stage in self.stages}
            best = max(self.stages, key=lambda stage: self.card["validation"][stage]["reward"])
        shutil.copytree(self.out / "stages" / best / "policy", self.out / "policy", dirs_exist_ok=True)
        self.card["shipped"] = best
        (self.out / "policy" / "card.json").write_text(json.dumps(self.card, indent=1) + "\n", encoding="utf-8")
        return self.card

    def _finish(self, stage: str, curve: Sequence[dict[str, float]]) -> None:
        self.stages.append(stage)
        self.card[stage] = [{name: round(value, 4) for name, value in point.items()} for point in curve]
        export_policy(self.policy, self.templates, self.out / "stages" / stage / "policy")
        print(f"{stage}: {self.card[stage][-1]}", file=sys.stderr)

    @contextmanager
    def _asker(self, stage: str) -> Iterator[Asker]:
        """The SDK as it would run with that stage's weights."""
        assert self.knowledge
        with TemporaryDirectory() as folder:
            with change(Path(folder), repair=True) as pending:
                for recipe in (reader_recipe(), *trained_recipes("policy", self.out / "stages" / stage)):
                    recipe.make(pending)
            yield Asker(OpenBundle(Path(folder)), self.knowledge, self.compute)

    def _measure(self, stage: str, questions: Sequence[Question]) -> dict[str, float]:
        """Fit the stage's confidence on the held-out questions, and count its verdicts on them."""
        with self._asker(stage) as asker:
            trials = [try_question(asker, question) for question in tqdm(read_labelled(asker, questions), stage)]
        confidence = fit_confidence(trials)
        (self.out / "stages" / stage / "policy" / CONFIDENCE_FILE).write_text(
            confidence.model_dump_json() + "\n", "utf-8"
        )
        verdicts = [trial.verdict_under(confidence) for trial in trials]
        counts = {verdict: float(verdicts.count(verdict)) for verdict in VERDICT_REWARDS}  # type: ignore[arg-type]
        return {**counts, "reward": round(fmean(VERDICT_REWARDS[verdict] for verdict in verdicts), 4)}
