"""The mathematics of a plan: its formula, and proofs or counterexamples for two formulas.

    IR ─ translate ─▶ SymPy formula ─ normalise ─▶ terms ─ prover, logic ─▶ proved
    IR, formula ─ search (reference evaluator, evaluate) ─▶ refuted

Hand-written formulas (`equations`, or a user's) enter at the SymPy stage. `verdict` runs it all.
"""

from pra.compiler.symbolic.verdict import Verdict

__all__ = ["Verdict"]
