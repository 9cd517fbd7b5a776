"""What back ends are given."""
