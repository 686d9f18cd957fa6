from django.db import models


class Sale(models.Model):
    reference = models.TextField()
    amount = models.BigIntegerField()
    currency = models.TextField()
