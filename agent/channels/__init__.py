"""Ways to talk to the owner, each behind `agent.core.channel.Channel`."""
