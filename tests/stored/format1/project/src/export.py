import csv


def export_orders(orders, out):
    csv.writer(out).writerows((order.id, order.date) for order in orders)
