"""Prices an order in a small shop. All amounts are in cents."""
