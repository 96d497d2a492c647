"""Long work: jobs, and the back ends that run their tasks."""
