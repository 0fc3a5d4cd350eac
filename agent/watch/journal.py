from agent.watch.state import AlertMessage

Message = AlertMessage  # shim
