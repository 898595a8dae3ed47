"""Free-form formulas, by offspring-selection GP or self-configuring GP."""
