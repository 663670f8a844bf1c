"""Value types, and the protocols that families and backends implement."""

__all__: list[str] = []
