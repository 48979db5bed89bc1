"""The loader's machinery. Programs import `collate`, `pin_memory` and `worker` from here."""
