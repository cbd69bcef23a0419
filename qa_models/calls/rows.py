"""Questions as flat rows: the one shape in which they are handed back to a user."""

from typing import TYPE_CHECKING, Any

from qa_models.data.readers.questions import Contents, Question

if TYPE_CHECKING:
    from qa_models.data.preparation.findings import File


def read_as_for_training(contents: Contents) -> "File":
    """With each answer found in its context."""
    from qa_models.data.preparation.findings import File

    return File.of(contents.labelled(for_training=True) if contents.is_labelled else contents)


def flat_row(question: Question) -> dict[str, Any]:
    row: dict[str, Any] = {
        "id": question.id,
        "title": question.title or "",
        "context": list(question.passages) if question.passages else question.context,
        "question": question.text,
        "answers": {
            "text": [answer.text for answer in question.answers],
            "answer_start": [answer.answer_start for answer in question.answers],
        },
    }
    # Without it, a question whose labels contradict each other would read as a sound one.
    return row | {"is_impossible": question.is_impossible} if question.contradiction else row
