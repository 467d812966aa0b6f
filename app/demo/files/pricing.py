"""Tools written in Python."""

# Toolbooth loads this file by its path, so it imports the toolkit by a name that mypy does not know here.
# mypy: disable-error-code="import-not-found, misc"

from toolbooth.toolkit import Endpoint, InvalidParams, Tool

SHIPPING = {"DE": 9.0, "ES": 14.0, "FR": 11.0, "GB": 19.0, "IE": 16.0, "NL": 7.5}


class GetQuoteTool(Tool):
    """Work out the price of an order in euros, with its volume discount and shipping."""

    permission = "pricing.view"
    categories = ("billing",)

    def call(self, unit_price: float, quantity: int, country: str) -> dict[str, float]:
        """
        :param unit_price: The product's price {@min 0}
        :param quantity: How many {@min 1}
        :param country: Where to, as two letters
        """
        if country not in SHIPPING:
            raise InvalidParams(f"The shop ships to {', '.join(SHIPPING)} only.")
        discount = 8 if quantity >= 100 else 0
        goods = unit_price * quantity * (1 - discount / 100)
        return {
            "discount": discount,
            "shipping": SHIPPING[country],
            "total": round(goods + SHIPPING[country], 2),
        }


class ShippingRates(Endpoint):
    permission = "pricing.view"
    categories = ("delivery",)

    def index(self) -> dict[str, float]:
        """List what shipping costs to each country, in euros."""
        return SHIPPING

    def update(self, country: str, rate: float) -> dict[str, float]:
        """Set what shipping costs to a country.

        :param country: Two letters {@pattern /^[A-Z]{2}$/}
        :param rate: In euros {@min 0}
        """
        SHIPPING[country] = rate
        return SHIPPING
