"""What the audit's page shows. adapters/page/views/audit.js lays it out."""

from collections.abc import Sequence
from typing import Any

import msgspec

from ...adapters.page import render_page
from ..history.packing import rounded
from .exports import LeftOut
from .one_loop import Verdict
from .ranking import Ranking
from .trend import Trend

MOST_TRENDS = 100  # About two megabytes.
MOST_LEFT_OUT = 1000
MARK = "duhamel audit"  # By which a later audit knows the page for its own.


def audit_page(ranking: Ranking, left_out: Sequence[LeftOut], source: str, zone: str) -> bytes:
    return render_page(
        {
            "made_by": MARK,
            "source": source,
            "zone": zone,
            "counts": {
                kind: len(getattr(ranking, kind)) for kind in ("ill", "unjudged", "healthy")
            },
            "ill": [_loop(one, place < MOST_TRENDS) for place, one in enumerate(ranking.ill)],
            "unjudged": [_loop(one) for one in ranking.unjudged],
            "healthy": [_loop(one) for one in ranking.healthy],
            "groups": ranking.groups,
            "left_out": left_out[:MOST_LEFT_OUT],
            "more_left_out": len(left_out[MOST_LEFT_OUT:]),
        }
    )


def _loop(verdict: Verdict, with_trend: bool = False) -> dict[str, Any]:
    return {
        "name": verdict.loop.name,
        "tags": verdict.loop.tags,
        "pv_unit": verdict.loop.pv_unit,
        "op_unit": verdict.loop.op_unit,
        "health": msgspec.to_builtins(verdict.health, enc_hook=float),
        "notes": verdict.notes,
        "trend": _trend(verdict.trend) if with_trend and verdict.trend else None,
        "evidence": verdict.evidence if with_trend else None,
    }


def _trend(trend: Trend) -> dict[str, Any]:
    rows = trend.rows
    signals = {name: rounded(rows[name]) for name in ("op", "pv", "sp")}
    return signals | {"times": rows.times.round(3).tolist(), "is_whole": trend.is_whole}
