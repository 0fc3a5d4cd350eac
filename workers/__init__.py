"""Celery and nothing else: `celery -A workers ...`."""

from workers import clone_tasks, lifecycle, pipeline_tasks
from workers.app import app

__all__ = ["app", "clone_tasks", "lifecycle", "pipeline_tasks"]
