"""The model file: plain JSON that is checked in full when it is read, and never run."""

import json
import math
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

import msgspec

from committee_dsl.common import __version__
from committee_dsl.common.files import StrPath, replacing
from committee_dsl.common.plain import plain
from committee_dsl.encoding.labels import Labels
from committee_dsl.errors import InputError
from committee_dsl.figures.training import Training
from committee_dsl.logic.circuit import (
    Band,
    Constant,
    Gate,
    Leaf,
    Logic,
    Not,
    Parity,
    Select,
    Vote,
    inputs_of,
)
from committee_dsl.logic.scores import leaves_of, tally_of
from committee_dsl.rule.criteria import StoredCriteria, restored_criteria, stored_criteria
from committee_dsl.rule.model import Member, Model
from committee_dsl.rule.scoring import ClassRisk, Risk, Scoring
from committee_dsl.rule.summary import Summary
from committee_dsl.terms.encoding import Encoding

T = TypeVar("T")

FORMAT = 2
_MAX_MEMBERS = 32
_MAX_BYTES = 2**26


@dataclass(frozen=True)
class _Contents:
    spec: str
    members: tuple[Member, ...]
    logic: list[dict[str, Any]]
    labels: dict[str, Any]
    encoding: dict[str, Any]
    training: Training
    typical: dict[str, float] = field(default_factory=dict)
    descriptions: dict[str, str] = field(default_factory=dict)
    immutable: tuple[str, ...] = ()
    criteria: StoredCriteria | None = None
    score: Scoring | None = None
    risk: Risk | None = None
    class_risk: ClassRisk | None = None
    summary: Summary | None = None


def to_document(committee: Model) -> dict[str, Any]:
    training = asdict(committee.training)
    return {
        "format": FORMAT,
        "committee_dsl": __version__,
        "spec": committee.spec_text,
        "members": plain([asdict(member) for member in committee.members]),
        "logic": plain(logic_to_json(committee.logic)),
        "labels": committee.labels.to_json(),  # a label of 1.0 keeps its type
        "encoding": plain(committee.encoding.to_json()),
        "typical": plain(committee.typical),
        **({"descriptions": dict(committee.descriptions)} if committee.descriptions else {}),
        **({"immutable": list(committee.immutable)} if committee.immutable else {}),
        "training": {f.name: plain(training[f.name]) for f in fields(Training)},
        "criteria": committee.criteria and msgspec.to_builtins(stored_criteria(committee.criteria)),
        "score": committee.scoring and plain(asdict(committee.scoring)),
        "risk": committee.risk and plain(asdict(committee.risk)),
        **({"class_risk": plain(asdict(committee.class_risk))} if committee.class_risk else {}),
        **({"summary": plain(asdict(committee.summary))} if committee.summary else {}),
    }


def save(committee: Model, path: StrPath) -> None:
    text = json.dumps(to_document(committee), indent=2, ensure_ascii=False) + "\n"
    with replacing(path) as draft:
        draft.write_bytes(text.encode(errors="backslashreplace"))  # a lone surrogate becomes a JSON escape


def load(path: StrPath) -> Model:
    return from_document(_read(path), path)


def from_document(document: Any, path: StrPath) -> Model:
    version = document.get("format") if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise InputError(f'{path} is not a model file: it has no "format" number; `cmtc solve -o` saves one')
    if version > FORMAT:
        raise InputError(
            f"{path} is a model file of format {version}, and committee_dsl {__version__} "
            f"reads formats up to {FORMAT}; upgrade the package"
        )
    try:
        return _committee(msgspec.convert(document, _Contents))
    except ValueError as fault:
        raise InputError(f"{path} is a damaged model file: {fault}") from None
    except RecursionError:
        raise InputError(f"{path} is a damaged model file: it is nested too deeply") from None


def _read(path: StrPath) -> Any:
    try:
        with Path(path).open("rb") as stream:
            data = stream.read(_MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if len(data) > _MAX_BYTES:
        raise InputError(f"{path} is not a model file: it is larger than {_MAX_BYTES >> 20} MB")
    try:  # msgspec's own decoder would keep the last of two equal keys without a word
        return json.loads(
            data, parse_float=_finite, parse_int=_whole, parse_constant=_refuse, object_pairs_hook=_unique
        )
    except json.JSONDecodeError as fault:
        if not fault.doc.lstrip().startswith("{"):
            raise InputError(
                f"{path} is not a model file: it is not JSON; `cmtc solve -o` saves one"
            ) from None
        reason = f"the JSON breaks off or is invalid at line {fault.lineno}, column {fault.colno}"
    except UnicodeDecodeError:
        raise InputError(f"{path} is not a model file, or is damaged: it is not UTF-8 text") from None
    except RecursionError:
        reason = "it is nested too deeply"
    except ValueError as fault:
        reason = str(fault)
    raise InputError(f"{path} is a damaged model file: {reason}")


def _refuse(number: str) -> NoReturn:
    raise ValueError(f"{number[:20]} is not a finite number")


def _finite(text: str) -> float:
    return number if math.isfinite(number := float(text)) else _refuse(text)


def _whole(text: str) -> int:
    _finite(text)
    return int(text)


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    _check_distinct("key", [key for key, _ in pairs])
    return dict(pairs)


def _check_distinct(what: str, names: list[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"the {what} {name!r} appears {count} times")


def _committee(contents: _Contents) -> Model:
    members, training = contents.members, contents.training
    if not 1 <= len(members) <= _MAX_MEMBERS:
        raise ValueError(f"it has {len(members)} members, and a committee has 1 to {_MAX_MEMBERS}")
    _check_distinct("member", [member.name for member in members])
    encoding = _part("encoding", Encoding.from_json, contents.encoding)
    known = {feature.name for feature in encoding.features}
    for member in members:
        for name in member.weights:
            if name not in known:
                raise ValueError(f"member {member.name!r} weighs {name!r}, which is not one of its features")
    for metrics in (training.metrics, training.weighted_metrics):
        if metrics and not all(0 <= count < 1e300 for line in metrics.matrix for count in line):
            raise ValueError("a count in its confusion matrix is out of range")
    labels = _part("labels", Labels.from_json, contents.labels)
    logic = replace(logic_from_json(contents.logic, len(members)), classes=len(labels.values))
    _check_classes(logic, contents.class_risk)
    criteria = contents.criteria and _part("criteria", restored_criteria, contents.criteria)
    _check_score(contents.score, contents.risk, logic)
    model = Model(
        members,
        logic,
        labels,
        encoding,
        contents.spec,
        training,
        contents.typical,
        descriptions=contents.descriptions,
        immutable=contents.immutable,
        criteria=criteria or None,
        scoring=contents.score,
        risk=contents.risk,
        class_risk=contents.class_risk,
        summary=contents.summary,
    )
    if model.summary:
        model.summary.check(model.inputs.columns, len(members), logic.classes)
    return model


def _check_classes(logic: Logic, risk: ClassRisk | None) -> None:
    is_class: list[bool] = []
    for gate in logic.gates:
        inputs = [is_class[source] for source in inputs_of(gate)]
        is_sound = inputs[1] == inputs[2] and not inputs[0] if isinstance(gate, Select) else not any(inputs)
        if not is_sound or (isinstance(gate, Leaf) and not 0 <= gate.decision < logic.classes):
            raise ValueError(f"gate {len(is_class)} of the logic does not fit the classes")
        is_class.append(isinstance(gate, Leaf) or any(inputs))
    if is_class[-1] != (logic.classes > 2):
        raise ValueError("its logic does not end in its classes")
    if risk:
        shape = [len(line) for line in risk.leaves] or [len(risk.intercepts) + 1] * len(leaves_of(logic))
        if shape != [logic.classes] * len(leaves_of(logic)):
            raise ValueError("its risk does not fit its classes")


def _check_score(scoring: Scoring | None, risk: Risk | None, logic: Logic) -> None:
    if risk and (scoring is None or risk.slope < 0):
        raise ValueError("its risk needs a score, and may not fall as the score rises")
    fits = {
        "margin": lambda score: len(score.scales) == logic.members and min(score.scales) >= 0,
        "tally": lambda _: tally_of(logic),
        "leaf": lambda score: len(score.leaves) == len(leaves_of(logic)),
    }
    if scoring and not fits[scoring.kind](scoring):  # type: ignore[no-untyped-call]
        raise ValueError("its score does not fit its logic")


def _part(name: str, read: Callable[[Any], T], value: Any) -> T:
    try:
        return read(value)
    except ValueError as fault:
        raise ValueError(f"in its {name}, {fault}") from None


_KINDS: dict[str, type[Gate]] = {
    kind.__name__.lower(): kind for kind in (Constant, Leaf, Vote, Not, Band, Parity, Select)
}
# Far above what a spec can produce; they keep a damaged file from exhausting memory or overflowing a tally.
_MAX_WRITTEN_GATES = 2_000_000
_MAX_TALLY = 2**31


def logic_to_json(logic: Logic) -> list[dict[str, Any]]:
    return [{"gate": type(gate).__name__.lower(), **asdict(gate)} for gate in logic.gates]


def logic_from_json(entries: list[dict[str, Any]], members: int) -> Logic:
    """Raises a `ValueError` that names the first gate at fault."""
    if not entries:
        raise ValueError("the logic has no gates")
    gates: list[Gate] = []
    written: list[int] = []  # the size of each gate's formula, in which shared gates repeat
    for position, entry in enumerate(entries):
        try:
            gates.append(_gate(entry, position, members))
        except ValueError as fault:
            raise ValueError(f"gate {position} of the logic: {fault}") from None
        written.append(1 + sum(written[source] for source in inputs_of(gates[-1])))
        if written[-1] > _MAX_WRITTEN_GATES:
            raise ValueError("the logic is larger than any spec can state")
    if idle := set(range(len(gates) - 1)).difference(*map(inputs_of, gates)):
        raise ValueError(f"gate {min(idle)} of the logic leads nowhere")
    return Logic(members, 0, tuple(gates))


def _gate(entry: dict[str, Any], position: int, members: int) -> Gate:
    kind = entry.get("gate")
    if not isinstance(kind, str) or kind not in _KINDS:
        raise ValueError(f"its kind must be one of {', '.join(_KINDS)}")
    gate = msgspec.convert(entry, _KINDS[kind])
    if not all(0 <= source < position for source in inputs_of(gate)):
        raise ValueError("its inputs must be earlier gates")
    match gate:
        case Vote(member) if not 0 <= member < members:
            raise ValueError(f"there is no member {member}")
        case Band(()) | Parity(()):
            raise ValueError("it has no inputs")
        case Band(inputs, weights) if len(weights) != len(inputs) or min(weights) <= 0:
            raise ValueError("it needs one positive weight for each input")
        case Band(_, _, low, high) if not 0 <= low <= high <= gate.total <= _MAX_TALLY:
            raise ValueError("its weights or its ends are out of range")
        case Band(_, _, 0, high) if high == gate.total:
            raise ValueError("its ends rule out no tally")
    return gate
