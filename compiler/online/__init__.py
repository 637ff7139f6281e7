"""A back end for one item at a time: Python on dicts, which touches only that item's keys.

Launching a kernel costs more than a whole item does, and refreshing a model's arrays costs as much
as the model is large. So each aggregate of learnt rows is kept as a dict of states, and the rest of
the plan is computed on demand, from the call's own rows inwards.
"""
