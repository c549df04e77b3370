"""Turns one bridge's stored results into its rows: states, growth, forecasts and priority."""
