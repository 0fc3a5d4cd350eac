from agent.channels.gmail.calendar_mail import hinted_event as hinted_event  # shim
