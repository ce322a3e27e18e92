"""Each module holds one `suite` of workloads."""
