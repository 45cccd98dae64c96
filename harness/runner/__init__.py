"""A request becomes a plan, and the plan is driven to its end."""
