"""scikit-learn's protocol for estimators.

Inheriting its `BaseEstimator` would add most of a second to every command, for the import alone.
"""

from functools import cache
from inspect import signature
from textwrap import shorten
from typing import Any, Self

from commtopic.errors import require_choice

_MAX_SHOWN = 200


class Parameters:
    """A model whose settings are its constructor's arguments, kept as attributes."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The settings by name. With `deep`, also those of your own parts, as `part__setting`."""
        settings = {name: getattr(self, name) for name in sorted(self._defaults())}
        return settings | {
            f"{name}__{inner}": value
            for name, part in settings.items()
            if deep and hasattr(part, "get_params") and not isinstance(part, type)
            for inner, value in part.get_params().items()
        }

    def set_params(self, **settings: Any) -> Self:
        """Change `settings`, named as by `get_params`, and return the model."""
        for key in sorted(settings):  # A new part comes before its own settings.
            name, _, inner = key.partition("__")
            require_choice(f"a setting of {type(self).__name__}", name, self._defaults())
            if inner:
                getattr(self, name).set_params(**{inner: settings[key]})
            else:
                setattr(self, name, settings[key])
        return self

    def __repr__(self) -> str:
        shown = {name: repr(value) for name, value in self.get_params(deep=False).items()}
        changed = [
            f"{name}={shorten(shown[name], _MAX_SHOWN, placeholder=' ...')}"
            for name, default in self._defaults().items()
            if shown[name] != repr(default)
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    @classmethod
    @cache
    def _defaults(cls) -> dict[str, Any]:
        arguments = signature(cls).parameters.values()
        return {a.name: a.default for a in arguments if a.kind is not a.VAR_KEYWORD}

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags

        return Tags(estimator_type=None, target_tags=TargetTags(required=False))
