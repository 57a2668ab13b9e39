"""The DSSLink paper's models, T-BERT and BTLink, on transformer encoders. They need PyTorch."""
