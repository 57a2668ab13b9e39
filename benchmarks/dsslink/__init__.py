"""The five questions of the DSSLink paper, on those of its sets that can be had."""
