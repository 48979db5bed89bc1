"""Lightning with torchmetrics, PyTorch Geometric, torchaudio and SciPy."""

import torch
import torch.nn.functional as F


def test_lightning_resumes_from_its_checkpoint(agree):
    import lightning
    import torchmetrics

    class Classifier(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer, self.ranking = torch.nn.Linear(4, 3), torchmetrics.AUROC("multiclass", num_classes=3)

        def training_step(self, batch):
            self.ranking(scores := self.layer(batch[0]), batch[1])
            self.log("ranking", self.ranking, on_step=False, on_epoch=True)
            return F.cross_entropy(scores, batch[1])

        def configure_optimizers(self):
            optimizer = torch.optim.Adam(self.parameters(), 0.1)
            return [optimizer], [torch.optim.lr_scheduler.StepLR(optimizer, 1, 0.5)]

    points = torch.randn(32, 4)
    loader = torch.utils.data.DataLoader(list(zip(points, points[:, :3].argmax(1))), 16, num_workers=1)
    for epochs, checkpoint in ((1, None), (3, "last.ckpt")):
        trainer = lightning.Trainer(accelerator="cpu", max_epochs=epochs, logger=False, gradient_clip_val=1)
        trainer.fit(model := Classifier(), loader, ckpt_path=checkpoint)
        trainer.save_checkpoint("last.ckpt")
    agree(trainer.callback_metrics["ranking"], model.layer.bias)


def test_a_graph_network_has_gradients(agree):
    from torch_geometric import data, nn

    batch = data.Batch.from_data_list([data.Data(torch.randn(n, 4), torch.randint(n, (2, 3 * n))) for n in (5, 8)])
    first, second = nn.GCNConv(4, 6), nn.GATConv(6, 2, heads=2)
    pooled = nn.global_mean_pool(second(first(batch.x, batch.edge_index).relu(), batch.edge_index), batch.batch)
    pooled.square().sum().backward()
    agree(pooled, first.lin.weight.grad.norm())


def test_torchaudio_computes_what_needs_no_binary(agree):
    import torchaudio

    sound = torchaudio.functional.resample(torch.randn(1, 2000), 16000, 8000)
    agree(torchaudio.transforms.MFCC(8000, 4, melkwargs={"n_fft": 128, "n_mels": 12})(sound).mean(-1))


def test_sobol_points_come_from_scipys_table(agree):
    scrambled = torch.quasirandom.SobolEngine(1, scramble=True).draw_base2(3)
    agree(torch.quasirandom.SobolEngine(40).fast_forward(5).draw(2)[:, -3:], (scrambled * 8).floor().sort(0).values)
