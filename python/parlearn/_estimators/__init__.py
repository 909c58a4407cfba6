"""What the estimators share: their base classes, their input and their model files."""
