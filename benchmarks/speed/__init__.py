"""The speed of each feature, beside its peer or its floor. For Linux."""
