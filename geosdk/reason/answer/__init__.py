"""From the chain that won to an ``Answer``: its values, its confidence and its sentence."""
