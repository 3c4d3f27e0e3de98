"""Every keyword list by which headers, category labels and file names are interpreted."""

import re


def _make_word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Words of a header, as `split_words` returns them: equipment
ELEMENT_WORDS = _make_word_set(
    "bus node line branch circuit cable link trafo transformer xfmr gen generator unit machine plant "
    "capacitor cap shunt reactor svc statcom hvdc breaker switch feeder substation sub area zone region "
    "element leitung knoten ligne poste"
)
OUTAGE_WORDS = _make_word_set("outage outaged contingency ctg cont fault faulted trip tripped out ausfall")
SERVICE_WORDS = _make_word_set(
    "status state in service inservice on off online open closed available stat is of"
)
SERVICE_STATUS_WORDS = _make_word_set("status service inservice online available")
SHUNT_WORDS = _make_word_set("capacitor cap shunt reactor")  # switched in normal operation
ELEMENT_LETTERS = _make_word_set("g c")
CIRCUIT_SUFFIX_WORDS = _make_word_set("circuit a b")
ELEMENT_SYNONYMS = {
    **dict.fromkeys(["l", "ln", "branch"], "line"),
    **dict.fromkeys(["c", "ckt", "cct"], "circuit"),
    **dict.fromkeys(["gen", "generator", "machine"], "unit"),
    **dict.fromkeys(["trafo", "xfmr"], "transformer"),
}

# Times, identifiers and weights
TIMESTAMP_WORDS = _make_word_set("timestamp datetime zeitpunkt zeitstempel tnow")
TIME_WORDS = TIMESTAMP_WORDS | _make_word_set("time date day hour utc epoch unix datum zeit fecha jour")
TIME_QUALIFIER_WORDS = _make_word_set("stamp local id of year")
DAY_WORDS = _make_word_set("day jour")
CALENDAR_WORDS = _make_word_set("year month day")
CATEGORY_WORDS = _make_word_set(
    "type code mode pattern category status topology config configuration season dispatch"
)
GENERIC_CATEGORY_WORDS = _make_word_set("status code category")
CODE_SUFFIX_WORDS = _make_word_set("id idx")
IDENTIFIER_WORDS = _make_word_set("id idx index ix no nr num number nummer name label key uuid")
ROW_WORDS = _make_word_set("row record unnamed counter line lfd obs observation serial i")
SCENARIO_WORDS = _make_word_set(
    "scenario scen szenario scénario escenario case state snapshot sample run seed op"
)
SCENARIO_QUALIFIER_WORDS = _make_word_set("base operating point study simulation sim system grid mc random")
WEIGHT_WORDS = _make_word_set("weight weights gewicht poids")
WEIGHT_QUALIFIER_WORDS = SCENARIO_WORDS | {"row", "probability"}

# Attributes
CAUSE_QUALIFIER_WORDS = _make_word_set("flow system total regional level")
INPUT_WORDS = _make_word_set(
    "load demand generation wind solar pv transfer import export reserve tap setpoint inertia"
)
MEASUREMENT_WORDS = INPUT_WORDS | _make_word_set(
    "p q v u i s vm va mw mvar mva kv kw pu voltage flow power current angle loading margin temperature "
    "temp level speed rating distance length"
)
COUNT_WORDS = _make_word_set("count total sum n of")
COUNT_PREFIX_WORDS = _make_word_set("num number no nr")
PRE_CONTINGENCY_WORDS = _make_word_set(
    "pre precontingency prefault before base basecase initial intact previous forecast vor"
)

# Severities and other results
TARGET_WORDS = _make_word_set("margin y target result")
SEVERITY_WORDS = _make_word_set("severity severities sev sévérité severite severidad schweregrad nadir rocof")
POST_CONTINGENCY_WORDS = _make_word_set("post postcontingency postfault after")
RESULT_WORDS = POST_CONTINGENCY_WORDS | _make_word_set(
    "converged convergence diverged solved iterations violation "
    "violations violated collapse collapsed unstable insecure argmin argmax outcome verdict"
)
EXTREME_WORDS = _make_word_set("min max minimum maximum lowest highest worst weakest critical limiting")
STATISTIC_WORDS = EXTREME_WORDS | _make_word_set(
    "mean avg average median std stdev sd var variance spread range sum rms peak final"
)
LOW_IS_SEVERE_WORDS = _make_word_set(
    "margin v u vm vmin umin voltage spannung nadir damping reserve loadability"
)
HIGH_IS_SEVERE_WORDS = _make_word_set(
    "severity drop dip loss reduction decrease deviation delta change violation violations index max "
    "maximum highest rise error"
)
MARGIN_WORDS = _make_word_set("margin loadability")
SCHEDULED_POWER_WORDS = _make_word_set("transfer import export load demand generation plant wind solar")
UNCONTROLLED_POWER_WORDS = _make_word_set("loss losses margin")
CHANGE_WORDS = _make_word_set("loss drop reduction decrease change delta δ d diff difference")
NON_MARGIN_POWER_WORDS = _make_word_set("overload overloads flow shed shedding unserved curtailment losses")

# The simulator's columns that say where a state came from
SIMULATED_ROW_NAMES = ("profile row", "snapshot")

# Convergence flags
CONVERGED_WORD_PATTERN = re.compile(r"(non|un)?([ck]onverg|diverg)\w*|(un)?solved")
RUN_OUTCOME_WORDS = _make_word_set("success successful succeeded failed")
FLAG_QUALIFIER_WORDS = _make_word_set("is has not status flag run power flow pf ac solver solution result")
DIVERGED_LABEL_PATTERN = re.compile(r"diverg|unsolved|\b(not|non?|nicht|un) ?([ck]onverg|solved|solution)")

# Categories, as `normalize_category` returns them
IN_SERVICE_LABELS = _make_word_set("in on closed online connected available ein") | {"in service"}
OUT_OF_SERVICE_LABELS = _make_word_set("out off open offline disconnected aus") | {"out of service"}
SWITCHING_LABELS = IN_SERVICE_LABELS | OUT_OF_SERVICE_LABELS
TRUE_LABELS = ("true", "yes", "y", "1", "ok", "converged", "solved", "success", "ja", "oui")
FALSE_LABELS = ("false", "no", "n", "0", "nein", "non")
VERDICT_LABELS = _make_word_set(
    "stable unstable secure insecure safe unsafe violation violated pass fail converged diverged"
)

# Spellings of a unit, in lower case
UNIT_ALIASES = {
    **{"perunit": "pu", "percent": "%", "pct": "%", "°": "deg", "degree": "deg", "degrees": "deg"},
    **{"ω": "ohm", "ohms": "ohm", "sec": "s", "degc": "°c", "mvars": "mvar", "hr": "h"},
}

# Patterns for the space-separated words of a long-format table's headers and labels, and of a file name
STATE_PATTERN = re.compile(
    r"scenario|snapshot|\b(state|case|sample|op|hour|time\w*|date\w*|day|year|season|level)\b"
)
CONTINGENCY_PATTERN = re.compile(r"conting|outage|fault|ausfall|d[eé]faut|\b(ctg|cont|trip\w*|event|n 1)\b")
TRANSFER_PATTERN = re.compile(r"transfer|lambda|shift|increase")
STEP_PATTERN = re.compile(r"\b(step|iteration|iter)\b")
SOLVED_PATTERN = re.compile(r"conver|konverg|solved|solution|success|diverg|fail|^status$")
FAILED_PATTERN = re.compile(r"diverg|fail|unsolved|\b(not|non)\b|nonconv")
RESULT_PATTERNS = [
    r"severity",
    r"margin",
    r"\b(min\w* v\w*|v\w* min\w*|vmin|minv)\b",
    r"loading|overload|index",
]
MONITORED_PATTERN = re.compile(r"monitor|limiting|violat")
BASE_CASE_PATTERN = re.compile(
    r"(none|base ?case|base|baseline|n 0|intact|normal|healthy|grundfall|(no|pre|sans) ?(contingency|outage|"
    r"fault|défaut))( (case|system|state|grid|network|operation|none|0|1))*"
)
RESULTS_FILE_PATTERN = re.compile(
    r"\b(res|result\w*|résultat\w*|ergebnis\w*|out(put|come)s?|severit\w+|targets?|y)\b"
)
