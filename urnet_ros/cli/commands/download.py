"""`urnet download`."""

import click

from urnet_ros.runtime.model_options import DEFAULT_MODEL


@click.command()
@click.argument("models", nargs=-1)
@click.option("--teach", is_flag=True, help="Also what `urnet teach` needs: 1.9 GB.")
def command(models: tuple[str, ...], teach: bool) -> None:
    """Bring what MODELS need from Hugging Face, for a robot that will be offline.

    That is a model's backbone, and that of its guide for this computer's hardware.
    """
    from urnet_ros.backbones import SAM, SIGLIP, hub_folder
    from urnet_ros.runtime.download import download

    for model in models or [DEFAULT_MODEL]:
        print(f"{model}:", ", ".join(map(str, download(model))) or "needs nothing from the hub")
    if teach:
        print("teach:", ", ".join(str(hub_folder(model)) for model in (SIGLIP, SAM)))
