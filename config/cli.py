"""The `payonce` command."""

import os
import sys
from importlib import import_module
from importlib.metadata import version

import django
from django.conf import settings
from django.core import management
from django.core.exceptions import ImproperlyConfigured
from django.db import OperationalError, ProgrammingError

from config.environment import read_env_file, replace_settings

# These bring their own database and settings, so they run before Django is set up.
SANDBOX_COMMANDS = {
    "up": ("sandbox.launcher.command", "Run a sandbox: the whole service, with fake providers."),
    "drill": ("sandbox.drill.command", "Run the fault drill on a throwaway stack."),
}
DJANGO_COMMANDS = {
    "migrate": "Create the database's tables, or bring them up to date.",
    "createsuperuser": "Create an administrator of the back-office.",
}
OUR_APPS = ("backoffice", "config", "idempotency", "payments", "webhooks")
# Help must work before anything is configured. It connects to none of these.
SETTINGS_FOR_HELP = {
    "DATABASE_URL": "postgresql:///unused",
    "REDIS_URL": "redis+socket:///unused",
    "SECRET_KEY": "unused",
    "PAYONCE_PUBLIC_URL": "http://unused.invalid",
}


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
    try:
        _dispatch(sys.argv[1:])
    except ImproperlyConfigured as error:
        sys.exit(f"payonce: {error}")
    except (OperationalError, ProgrammingError) as error:
        if "--traceback" in sys.argv:
            raise
        cause = " ".join(str(error).split())
        sys.exit(f"payonce: The database failed this command. Run `payonce doctor`. {cause}")


def _dispatch(arguments: list[str]) -> None:
    match arguments:
        case [] | ["help" | "--help" | "-h"]:
            _print_commands()
        case ["version" | "--version"]:
            print(version("payonce"))
        case ["help", name] if not name.startswith("-"):
            _dispatch([name, "--help"])
        case [name, *rest] if name in SANDBOX_COMMANDS:
            if name == "up":
                _load_env_file_for_sandbox()
            sys.exit(import_module(SANDBOX_COMMANDS[name][0]).main(rest))
        case _:
            if arguments[0] == "help" or arguments[-1] in ("--help", "-h"):
                replace_settings(SETTINGS_FOR_HELP)
            if not any(argument.startswith("--settings") for argument in arguments):
                # Django would hide a bad setting behind whatever fails next.
                settings.INSTALLED_APPS  # noqa: B018
            management.execute_from_command_line(["payonce", *arguments])


def _load_env_file_for_sandbox() -> None:
    for name, value in read_env_file().items():
        # With a production .env, the sandbox's payment links would lead to production.
        if name != "PAYONCE_PUBLIC_URL" and not os.environ.get(name):
            os.environ[name] = value


def _print_commands() -> None:
    replace_settings(SETTINGS_FOR_HELP)
    django.setup()
    commands = {name: summary for name, (_, summary) in SANDBOX_COMMANDS.items()} | DJANGO_COMMANDS
    for name, app in sorted(management.get_commands().items()):
        if app in OUR_APPS and (summary := management.load_command_class(app, name).help):
            commands[name] = summary.strip().splitlines()[0]
    print("Usage: payonce COMMAND [options]\n")
    for name, summary in commands.items():
        print(f"  {name:<20}{summary}")
    print("\n`payonce COMMAND --help` explains one. `payonce help --commands` adds Django's own.")


if __name__ == "__main__":
    main()
