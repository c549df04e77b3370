import copy

import torch

from crackfleet.settings import SegmenterTraining
from crackfleet.training.labels import read_index
from crackfleet.training.loop import fit
from crackfleet.training.segmenter.muon import Muon
from crackfleet.training.segmenter.task import SegmenterTask
from crackfleet.training.worker import Worker
from tests.training.labelled import write_index


def test_a_kernel_moves_as_pytorchs_muon_moves_its_matrix_and_the_rest_as_adamw():
    torch.manual_seed(0)
    model = torch.nn.Sequential(torch.nn.Conv2d(8, 16, 3, bias=False), torch.nn.Conv2d(16, 1, 1))
    matrix = torch.nn.Parameter(model[0].weight.detach().flatten(1).clone())
    first, head = matrix.detach().clone(), copy.deepcopy(model[1])
    optimisers = (
        Muon(model, model[1], 0.01, weight_decay=0.05),
        torch.optim.Muon([matrix], 0.01, weight_decay=0.05, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW(head.parameters(), 0.01, weight_decay=0.05),
    )
    for _ in range(3):
        for own, twin in zip(model.parameters(), (matrix, *head.parameters()), strict=True):
            own.grad = torch.randn_like(own)
            twin.grad = own.grad.reshape(twin.shape).clone()
        for optimiser in optimisers:
            optimiser.step()
    # PyTorch's computes in bfloat16.
    assert (model[0].weight.flatten(1) - matrix).norm() < 0.05 * (matrix - first).norm()
    assert torch.allclose(model[1].weight, head.weight)


def test_a_resumed_segmenter_ends_like_an_unbroken_one(tmp_path):
    rows = [row for row in read_index(write_index(tmp_path)) if row.mask or not row.cracked]
    settings = SegmenterTraining(
        channels=(8, 8, 8), epochs=2, steps_per_epoch=4, batch_size=2, crop_px=64, overlays=2
    )

    def train(on_epoch, resume=None):
        return fit(SegmenterTask([rows], [], settings, Worker()), Worker(), on_epoch, resume)

    whole = train(lambda metrics, save: metrics["epoch"] == 1 and save(tmp_path))
    resumed = train(lambda metrics, save: None, tmp_path)
    assert all(torch.equal(own, resumed.weights[name]) for name, own in whole.weights.items())
