"""The section that `search.report` puts into a run's page."""

from importlib.resources import files

from ensemble.report import breakdown, plots
from ensemble.report.summary import Summary
from ensemble.selection import results
from ensemble.selection.cross_fitting import CrossFit
from ensemble.selection.methods import Choices, Selector
from ensemble.selection.reliability import Reliability
from qa_models.config import Config, listed
from qa_models.config.recipes import RECIPES
from qa_models.data.corpus import Corpus
from qa_models.data.task import NEVER
from qa_models.evaluation.evaluator import F1
from search.report.html.page import Section, templates


def section_of(
    summary: Summary,
    corpus: Corpus,
    selector: Selector,
    choices: Choices,
    held_out: CrossFit | None,
    reliability: Reliability | None,
) -> Section:
    """Members are shown as they were trained, with no threshold fitted."""
    texts, split, selection = corpus.texts("dev"), corpus.dev, choices.selections[summary.method]
    members = [selector.evaluator.outcomes(selector.pool[member]) for member in selection.weights]
    names = ["Ensemble", *(f"M{number}" for number in range(1, len(members) + 1))]
    places = [
        selection.outcomes.spans.places(split, selection.threshold),
        *(member.spans.places(split, selector.evaluator.threshold) for member in members),
    ]
    contexts = [texts.contexts[number] for number in split.context_of]
    answers = {"Gold": [gold[0] if gold else "" for gold in texts.answers]} | {
        name: [c[slice(*place)] if place else "" for c, place in zip(contexts, row, strict=True)]
        for name, row in zip(names, places, strict=True)
    }
    questions = [
        {
            "id": texts.ids[n],
            "text": texts.questions[n],
            "context": int(split.context_of[n]),
            "gold": list(dict.fromkeys(texts.answers[n])),
            "f1": round(f1),
            "spans": [row[n] for row in places],
        }
        for n, f1 in enumerate(selection.scores[:, F1].tolist())
    ]
    template = templates("ensemble.report").get_template("section.html")
    html = template.render(
        summary=summary,
        results=results,
        names=names,
        recipes=[_nearest_recipe(member.config) for member in summary.members],
        sizes=plots.score_against_size(choices, held_out),
        thresholds=selection.threshold != NEVER and plots.threshold_curve(selection),
        reliability=reliability and plots.reliability_curve(reliability),
        withholding=reliability and plots.withholding_curve(reliability.calibrated),
        groups=breakdown.groups(
            texts, selection.scores, [member.at(selector.evaluator.threshold) for member in members]
        ),
        habits={name: breakdown.habits(each, texts) for name, each in answers.items()},
        browsed={"names": names, "contexts": texts.contexts, "questions": questions},
    )
    return Section(html=html, script=files("ensemble.report").joinpath("browser.js").read_text())


def _nearest_recipe(config: Config) -> str:
    changes = {name: config.differences(entry.config) for name, entry in RECIPES.items()}
    name = min(changes, key=lambda name: len(changes[name]))
    return f"{name} with {listed(changes[name])}" if changes[name] else name
