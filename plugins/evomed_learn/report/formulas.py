"""A formula typeset in HTML."""

from html import escape

from evomed_learn.export.typeset_maths import Notation

# HTML and CSS wrap a long line, and need no font for mathematics; MathML does neither.
HTML = Notation(
    escape,
    {
        "words": "$0",
        "name": '<span class="name">$0</span>',
        "letter": "<i>$0</i>",
        "function": "$0",
        "indicator": "[$0]",
        "below": "$0<sub>$1</sub>",
        "power": "$0<sup>$1</sup>",
        "beside": "$0 $1",
        "of": "$0$1",
        "comma": "$0, $1",
        "plus": "+&nbsp;$0",
        "minus": "−&nbsp;$0",
        "negative": "−$0",
        "times": "$0 × $1",
        "fraction": '<span class="fraction"><span>$0</span><span>$1</span></span>',
        "brackets": "($0)",
        "abs": "|$0|",
        "root": '√<span class="root">$0</span>',
        "sum": "∑<sub>$0</sub> $1",
        "<": "$0 &lt; $1",
        ">": "$0 &gt; $1",
        ">=": "$0 ≥ $1",
        **{word: f"$0 {word} $1" for word in ("and", "or", "xor")},
        "not": "not $0",
        "if": "<span>$0</span><span>if $1</span>",
        "otherwise": "<span>$0</span><span>otherwise</span>",
        "rows": "$0$1",
        "cases": '<span class="cases">$0</span>',
    },
)
