"""`ensemble.json`: what was submitted, and what it and the other methods score."""

from pydantic import BaseModel, Field

from ensemble.answering.saved_model import Threshold
from ensemble.selection.groups import Unit
from ensemble.selection.methods import Method
from ensemble.selection.reliability import CalibrationError
from ensemble.selection.results import HeldOut, Result
from qa_models.config import Config
from qa_models.config.options.answering import PAPERS_LONGEST
from qa_models.data.corpus import SplitName
from qa_models.data.overlap import Overlap
from qa_models.files.storage import Stored


class Member(BaseModel):
    checkpoint: str  # relative to the first run, unless one of the two is in a bucket
    weight: float
    epochs: float
    tuned_f1: float  # on its own
    config: Config
    revision: str | None = None  # of `start_from`, if that came from the hub


class Summary(Stored):
    demo: bool
    fingerprint: str
    candidates: int
    method: Method = "greedy"
    members: list[Member]
    threshold: Threshold
    longest_answer: int = PAPERS_LONGEST
    questions: int
    dev: dict[str, float]  # on the questions that it was chosen on
    by_characters: bool = False  # whether those scores and the cross-fitted ones are
    dev_submission: dict[str, float] | None = None  # as `qa-score` gives them
    test: HeldOut | None = None
    cross_fitted: dict[str, float] | None
    best_single_cross_fitted: dict[str, float] | None
    cross_fitted_by: Unit | None = "article"
    methods: dict[Method, Result] = Field(default_factory=dict)
    calibration_error: CalibrationError | None = None
    overlap: dict[SplitName, Overlap] = Field(default_factory=dict)  # with the members' training
    cautions: list[str] = Field(default_factory=list)
