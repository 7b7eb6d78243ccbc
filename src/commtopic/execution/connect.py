from commtopic.execution.executor import open_executor

__all__ = ["open_executor"]
