"""The Parquet tables and the store behind them."""
