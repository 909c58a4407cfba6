"""A tuned penalty, which means something only beside the settings that it was tuned with."""

from typing import Any


class TunedRegularization(float):
    """The ``regularization`` of ``best_params_``. Given to a model, it fills in the automatic settings."""

    owner: str  # the kind of model
    companions: dict[str, Any]


def tuned(value: float, owner: str, companions: dict[str, Any]) -> TunedRegularization:
    """Attach its companions to a penalty."""
    number = TunedRegularization(value)
    number.owner, number.companions = owner, companions
    return number
