"""The parts of `FormulaClassifier`: a logistic model whose terms evolve."""
