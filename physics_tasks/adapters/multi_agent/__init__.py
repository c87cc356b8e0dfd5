"""Splits one robot among several agents. `pettingzoo.py` and `team.py` are views of that."""
