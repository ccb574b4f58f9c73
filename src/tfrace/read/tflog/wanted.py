"""Which of a log's entries matter, and what reads each."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

from tfrace.keywords import Keywords
from tfrace.read.tflog import failures, graph, operations, traffic
from tfrace.read.tflog.entries import Opening

# Terraform version: 1.9.8
BANNER = r"(Terraform|OpenTofu) version: v?(\d\S*)"
# CLI args: []string{"/usr/bin/terraform", "-chdir=prod", "apply"}, then `CLI command args` without the first two
ARGS = r"CLI (command )?args: \[\]string\{(.*)"
# Starting graph walk: walkApply
WALK = r"Starting graph walk: walk(\w+)"
# backend/local: apply calling Plan                                                     INFO
CALLING = r"backend/local: (\w+) calling (Refresh|Plan|Apply)"
# terraform: building graph: GraphTypeApply, or from 1.1 `Building and walking apply graph for NormalMode plan`
BUILDING = r"terraform: building graph|Building and walking "
PLAN_DONE = r"backend/local: plan operation completed"
INTERRUPTED = r"(?:terraform|tofu): Stop called"
FILTERED = r"Log levels other than TRACE are currently unreliable"
# Before 0.12 the last thing that a run does.
CLEAN_UP = r"waiting for all plugin processes"
# starting plugin: path=.terraform/providers/registry.terraform.io/hashicorp/aws/5.62.0/linux_amd64/terraform-provider-…
# At INFO a start shows only as `configuring client automatic mTLS`.
_PLUGIN_EVENTS = ("starting plugin", "plugin process exited", "configuring client")
PLUGIN = re.compile(rf"({'|'.join(_PLUGIN_EVENTS)})\b")
PROVIDER_ERROR = "Response contains error diagnostic"
PANICS = ("panic: ", "fatal error: ")

# Each pattern is matched at the start of a message, by RE2 to choose entries and by `re` to read them.
# Those that start with an address come last, since they have to look at the whole line.
_CORE_RULES = {
    graph.REFERENCES: "graph.on_references",
    operations.VISITED: "on_visited",
    operations.WROTE: "operations.on_wrote",
    operations.EXITING: "on_exiting",
    operations.STARTING: "operations.on_starting",
    operations.NO_STATE: "operations.on_no_state",
    operations.REFRESH: "operations.on_refresh",
    operations.NEW_VALUE: "operations.on_new_value",
    operations.DECLINED: "operations.on_declined",
    operations.EXECUTING: "operations.on_executing",
    operations.WALKING: "operations.on_walking",
    operations.EVAL_APPLY: "operations.on_eval_apply",
    operations.SKIPPED: "operations.on_skipped",
    operations.FORCED: "operations.on_forced",
    operations.PLANNED: "operations.on_planned",
    operations.OLD_PLAN: "operations.on_old_plan",
    operations.TAINTED: "operations.on_tainted",
    graph.DEPENDS: "graph.on_depends",
    graph.STORED: "graph.on_stored",
    graph.GOT: "graph.on_got",
    BANNER: "on_banner",
    ARGS: "on_args",
    WALK: "on_walk",
    CALLING: "on_calling",
    BUILDING: "on_building",
    PLAN_DONE: "on_last_words",
    CLEAN_UP: "on_last_words",
    INTERRUPTED: "on_interrupted",
    FILTERED: "on_filtered",
    failures.VERTEX_ERROR: "failures.on_vertex_error",
    failures.EVAL_ERROR: "failures.on_eval_error",
    operations.APPLYING: "operations.on_applying",
    failures.APPLY_ERRORED: "failures.on_apply_errored",
}
# With words that each match holds, so that RE2 need not read every line to its end.
_AFTER_AN_ADDRESS = {
    failures.EVAL_ERROR: ", err: ",
    operations.APPLYING: ": applying the planned ",
    failures.APPLY_ERRORED: ": apply errored",
}
_ANY_RULE = re.compile("|".join(f"(?:{rule})(?P<r{n}>)" for n, rule in enumerate(_CORE_RULES)), re.MULTILINE)
_RULES = {f"r{n}": (re.compile(rule, re.MULTILINE), attrgetter(to)) for n, (rule, to) in enumerate(_CORE_RULES.items())}
_FIXED_OPENINGS = (*traffic.OPENINGS, PROVIDER_ERROR, *PANICS)
_OPENINGS = "|".join(map(re.escape, _FIXED_OPENINGS)).replace("\\ ", " ")

_BY_FIRST_WORDS = "|".join(rule for rule in _CORE_RULES if rule not in _AFTER_AN_ADDRESS)
WANTED_FROM_CORE = Opening(f"(?m)\\A(?:{_BY_FIRST_WORDS}|{_OPENINGS})")
WANTED_AFTER_AN_ADDRESS = Opening(
    f"(?m)\\A(?:{'|'.join(_AFTER_AN_ADDRESS)})", keywords=Keywords(*_AFTER_AN_ADDRESS.values())
)
WANTED_FROM_OTHERS = (*_PLUGIN_EVENTS, CLEAN_UP, *_FIXED_OPENINGS)
"""How their messages start."""

_SHORT = 1000
_Rule = tuple[Callable[[Any], Any], re.Match[str] | None]


def rule_for(message: str) -> _Rule | None:
    """For a message of core's: the method of `Run` that reads it, and its match."""
    return _remembered_rule(message) if len(message) < _SHORT else _rule_for(message)


def _rule_for(message: str) -> _Rule | None:
    if found := _ANY_RULE.match(message):
        pattern, handler = _RULES[found.lastgroup or ""]
        return handler, pattern.match(message)
    return None


# Every walk of every run writes the same short lines about each vertex.
_remembered_rule = lru_cache(maxsize=16384)(_rule_for)
