"""There is no engine for quantised ops."""

engine = "none"
supported_engines = ["none"]
