"""The DSSLink paper's models, T-BERT and BTLink, with fine-tuned encoders. They need PyTorch."""
