"""MATPOWER's names for table columns, bus types and change-table codes."""

from math import inf, nan, pi

COLUMN_NAMES = {
    "bus": "BUS_I BUS_TYPE PD QD GS BS BUS_AREA VM VA BASE_KV ZONE VMAX VMIN",
    "gen": "GEN_BUS PG QG QMAX QMIN VG MBASE GEN_STATUS PMAX PMIN",
    "branch": "F_BUS T_BUS BR_R BR_X BR_B RATE_A RATE_B RATE_C TAP SHIFT BR_STATUS ANGMIN ANGMAX",
}
_ENUMERATIONS = (
    *COLUMN_NAMES.values(),
    "PQ PV REF NONE",
    "CT_LABEL CT_PROB CT_TABLE CT_ROW CT_COL CT_CHGTYPE CT_NEWVAL",
    "CT_TBUS CT_TGEN CT_TBRCH CT_TAREABUS CT_TAREAGEN CT_TAREABRCH CT_TLOAD CT_TAREALOAD "
    "CT_TGENCOST CT_TAREAGENCOST",
    "CT_REP CT_REL CT_ADD",
    "CT_LOAD_ALL_PQ CT_LOAD_FIX_PQ CT_LOAD_DIS_PQ CT_LOAD_ALL_P CT_LOAD_FIX_P CT_LOAD_DIS_P",
)
MATPOWER_CONSTANTS: dict[str, float] = {
    **{name: number for names in _ENUMERATIONS for number, name in enumerate(names.split(), 1)},
    **{"pi": pi, "Inf": inf, "inf": inf, "NaN": nan, "nan": nan, "true": 1, "false": 0},
}
