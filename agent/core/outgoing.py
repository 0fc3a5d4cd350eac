from agent.core.channel import OutgoingMessage as OutgoingMessage  # shim
