from tracemend.readers.remote.credentials import RateLimit

__all__ = ["RateLimit"]
