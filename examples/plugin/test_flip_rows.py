from flip_rows import OPERATOR

from tiletune.plugin.contract import OperatorContract


class TestFlipRows(OperatorContract):
    operator = OPERATOR
