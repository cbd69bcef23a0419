"""When two configurations train the same model."""

from qa_models.config.options.auto_values import Profile
from qa_models.config.rules import Combination, lacking


def canonical_form(
    config: Combination, data: Profile | None = None
) -> frozenset[tuple[str, object]]:
    """Equal for configurations that train the same model, on this `data` if it is known."""
    config = config.fitted_to(data) if data else config
    values = {name: config.in_effect(name) for name, _ in config if not lacking(name, config)}
    values["learning_rate"] = values["learning_rate"] * values.pop("rate_scale"), config.sized_rate
    if "end_encoder" in values:
        values["end_encoder"] = config.end.kind
    if data:
        steps = config.budget(data.questions) / config.step_size
        values["warmup_steps"] = max(1, values["warmup_steps"], values.pop("warmup_share") * steps)
        values["ema_decay"] = config.ema_decay_at(steps + config.epochs)  # an epoch may end short
    return frozenset(values.items())
