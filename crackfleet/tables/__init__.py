"""Defines, reads and writes the Parquet tables and the store behind them."""
