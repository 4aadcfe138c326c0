"""The operators, by family. Each states every rule that `rules.Operator` asks for."""
